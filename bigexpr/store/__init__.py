"""The Zarr layout, and the matrix that every analysis starts from."""
