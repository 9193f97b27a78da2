"""Moving least squares, which decodes a field or particles at any points, and its laws."""
