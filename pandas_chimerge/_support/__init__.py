"""Ground that every stage shares: options, errors, threads and the compiler."""
