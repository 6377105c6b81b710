"""The search of a caller's variables, which every fit pays for, and a notebook may have thousands."""


def holders(namespace, tuple wanted):
    """The names and values of the variables that hold one of the `wanted` objects.

    No Python code runs meanwhile, so another thread cannot change the namespace under the loop.
    """
    cdef list names = [], values = []
    for name, value in namespace.items():
        for candidate in wanted:
            if value is candidate:
                names.append(name)
                values.append(value)
                break
    return zip(names, values)
