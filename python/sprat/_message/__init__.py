"""Formulas along edges, as expressions that the core runs as edge programs."""
