from rflex.trees.cart._records cimport Data, RowList


cdef struct Screen:
    const Data* data
    const double* residual  # by row, and less `origin`: weight times the departure from the node's mean or rate
    double origin
    double centre           # that rate
    double tolerance        # more than twice the rounding error of an improvement
    int n_tabled            # the size of the node if `prepare_small_node` took it, or else 0
    double* room            # `screen_room` numbers


cdef struct Promise:
    double improve
    int first_cut, last_cut  # an empty range if the predictor is out of the running


cdef Py_ssize_t screen_room(const Data* data) noexcept nogil
cdef void prepare_small_node(Screen* screen, int n_rows) noexcept nogil
cdef Promise screen_cuts(const Screen* screen, int predictor, RowList rows, double bar) noexcept nogil
