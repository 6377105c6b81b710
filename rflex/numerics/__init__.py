"""What the kernels share: threads, interrupts, progress, memory checks and sorting."""
