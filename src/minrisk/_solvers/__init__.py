"""From a ledger to cuts. Solvers know nothing of labels, files or engines."""
