"""The race between sprat and its peers. See docs/performance.md."""
