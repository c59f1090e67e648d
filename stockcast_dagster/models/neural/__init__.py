"""The networks' Keras models and training loop.

`design` and `estimator` are light. Importing any other module here loads Keras and JAX.
"""
