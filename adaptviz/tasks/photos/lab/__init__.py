"""What fits and studies the exits on BLIP. The app runs none of it."""
