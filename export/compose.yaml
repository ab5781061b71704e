# Serves ./models/tfcharparse, and picks up each new version that `tfcharparse export` writes there.
services:
  parser:
    build: .
    ports:
      - 127.0.0.1:8500:8500  # gRPC
      - 127.0.0.1:8501:8501  # REST
    volumes:
      - ./models:/models:ro
