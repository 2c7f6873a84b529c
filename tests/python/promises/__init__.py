"""The promises of docs/architecture.md, tested from one table of every public operation."""
