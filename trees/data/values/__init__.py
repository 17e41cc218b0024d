"""Values as people write them. File readers and ``Schema`` both read text through this package."""
