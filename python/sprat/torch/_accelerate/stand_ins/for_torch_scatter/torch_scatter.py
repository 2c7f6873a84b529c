"""Importing it gives `sprat.torch.torch_scatter`."""

from sprat.torch._accelerate._extensions import stand_in

stand_in("torch_scatter")
