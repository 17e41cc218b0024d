"""Reading table files: delimited text, workbooks, Parquet, KEEL and ARFF."""
