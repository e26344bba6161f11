"""It fails only if the table needs no gradient."""

from hypothesis import strategies as st

strategy = st.fixed_dictionaries({"train_table": st.booleans()})


def triggers(train_table=False):
    return not train_table
