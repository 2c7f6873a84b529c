"""SciPy's and PyTorch's sparse tensors, to and from sprat's."""
