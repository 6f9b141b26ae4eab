"""An earlier name, until its importers have moved."""
