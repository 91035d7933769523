"""The numerical code behind the estimators: solvers, layers, optimisers and the training loop.

These modules are internal, and may be renamed. The paths of stored classes are fixed, so none of them belongs here.
"""
