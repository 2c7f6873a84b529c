"""Arithmetic on sparse tensors."""
