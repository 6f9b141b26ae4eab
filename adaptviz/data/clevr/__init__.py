"""The CLEVR world: scenes, pictures, programs and questions."""
