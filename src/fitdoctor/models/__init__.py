"""scikit-learn estimators: linear models, networks, kernel machines, and presets with their preprocessing.

These modules are internal: users import from `fitdoctor` and `fitdoctor.steps`. Saved models name classes by module
path, so a stored class keeps its module, name and attributes. Those are the classes in `trust.py` and `adaptation.py`.
"""
