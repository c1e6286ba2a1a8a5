"""Programs for test_contract.py. Each `case_*` takes a device, and gives tensors by name."""
