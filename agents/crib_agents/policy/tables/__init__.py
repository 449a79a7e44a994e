"""The `tables` network: inputs.py says what it reads, encoding.py finds that, and network.py scores it."""
