"""What CLEVR and the boxes share: MAC networks over objects, and the engine of their question grammars."""
