"""Pure functions of a trace. None of them runs a model."""
