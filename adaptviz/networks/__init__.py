"""What several tasks share: the MAC cell and the engine of the question grammars."""
