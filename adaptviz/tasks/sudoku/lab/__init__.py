"""What trains and studies the Sudoku networks."""
