"""One record for each op. `test_records.py` runs every generic test on each."""
