"""The selector: stores samples, ranks the pool and leases batches."""
