"""Each line of docs/performance.md, measured beside its baseline in the same run. `make bench` runs them all."""
