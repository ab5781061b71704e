"""Transition systems, their oracles and the batched state machine. Imports no Keras layers."""
