"""The sparse tensor, and the ways to make one."""
