"""The benchmark programs in other systems. Each Python peer is run as a process of its own."""
