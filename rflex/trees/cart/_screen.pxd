from rflex.trees.cart._records cimport Data, RowList


cdef struct Screen:
    const Data* data
    const double* residual  # by row: weight times the departure from the node's mean or rate
    double centre           # that rate
    double tolerance        # more than twice the rounding error of an improvement
    double* room            # `screen_room` numbers


cdef struct Promise:
    double improve
    int first_cut, last_cut  # an empty range if the predictor is out of the running


cdef Py_ssize_t screen_room(const Data* data) noexcept nogil
cdef Promise screen_cuts(const Screen* screen, int predictor, RowList rows, double bar) noexcept nogil
