"""Exports for TF Serving, a gRPC client, and a small local server."""
