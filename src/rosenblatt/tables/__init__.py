"""Raw tables: what each column holds, its encoding, and the estimators that train on it."""

from rosenblatt.tables import allocation as allocation  # it must act before Arrow allocates
