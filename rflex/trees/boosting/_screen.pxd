# Bounds on the gains that R's scan would find, from a leaf's histograms. They prove which predictors cannot win, so
# that the scan runs for about one predictor in each split.
#
# Among the rows that have the predictor, let C be the sum of w (z - mean) on the left of a cut. The gain is
# C^2 (1 / W_left + 1 / W_right), plus a like term for the missing rows that is the same for every cut. Rounding a row
# moves its part of C by at most rho = 1/2 + |mean| blur, and so moves C by rho (W_right n_left + W_left n_right) / W.

from libc.math cimport INFINITY, fabs, fabsf, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from rflex.numerics._shell cimport shell_sort
from rflex.numerics.portable cimport prefetch
from rflex.trees.boosting._histogram cimport Cell, Units, cell_of, minus, plus
from rflex.trees.boosting._predictor cimport MOST_BINS, Bag, Predictor
from rflex.trees.boosting._scan cimport pick_rows


cdef struct Range:
    double low
    double high


cdef struct Whole:
    # The rows that a cut divides.
    Cell cell
    double mean
    double rho  # infinite if their weight is lost in rounding
    double drift  # rho / W
    double noise


cdef struct Candidates:
    # The cuts of one predictor that may be a leaf's best.
    double ceiling  # on their gains; 0 if there are none, or once they are scanned
    int32_t first  # rows on the left; 0 while only whole bins have been bounded
    int32_t last


cdef inline Whole whole_of(Cell cell, const Units* units) noexcept nogil:
    cdef double inverse = 1.0 / cell.weight, rho = 0.5, surely = cell.weight - units.blur * (cell.count + units.noise)
    if units.blur:
        rho = 0.5 + units.blur * (fabs(cell.total) + cell.count) / surely if surely > 0 else INFINITY
    return Whole(cell, cell.total * inverse, rho, rho * inverse, 2 * rho * units.noise)


cdef inline Range cut_range(Cell left, const Whole* whole, const Units* units, int monotone) noexcept nogil:
    """Bounds on a cut's gain. One is negative where the cut may break, or surely breaks, the constraint."""
    cdef Cell right = minus(whole.cell, left)
    cdef double c = left.total - whole.mean * left.weight
    cdef double error = whole.drift * (<double>right.weight * left.count + <double>left.weight * right.count)
    cdef double left_blur = units.blur * (left.count + units.noise)
    cdef double right_blur = units.blur * (right.count + units.noise)
    c, error = -monotone * c if monotone else fabs(c), error + whole.noise
    if c + error < 0:
        return Range(-INFINITY, -INFINITY)
    if not (left.weight > left_blur and right.weight > right_blur and error < INFINITY):
        return Range(-INFINITY, INFINITY)
    cdef double high = (c + error) ** 2 * (1 / (left.weight - left_blur) + 1 / (right.weight - right_blur))
    cdef double low = (c - error) ** 2 * (1 / (left.weight + left_blur) + 1 / (right.weight + right_blur))
    return Range(low if c > error else -INFINITY, high)


cdef inline Range missing_range(const Cell* cells, int n_bins, const Units* units) noexcept nogil:
    if cells[n_bins].weight == cells[n_bins + 1].weight:
        return Range(0, 0)
    cdef Whole whole = whole_of(cells[n_bins + 1], units)
    cdef Range gain = cut_range(cells[n_bins], &whole, units, 0)
    return Range(max(gain.low, 0.0), gain.high)


cdef inline float bound_bins(
    const Predictor* predictor, const Cell* cells, const Whole* whole, const Units* units, int32_t least, float* bounds
) noexcept nogil:
    """For each bin, a bound on the cuts inside it and at its end; and the largest of these.

    Inside a bin, C strays from the mean of its values at the ends by at most half the bin's sum of w |z - mean|.
    """
    cdef int32_t n = whole.cell.count, weight = whole.cell.weight, largest = 0, bits, weight0, count0, total0, size0
    cdef float mean = <float>whole.mean, drift = <float>whole.drift, blur = <float>units.blur
    cdef float noise = <float>(whole.noise + 1e-6 * (whole.cell.size + fabs(whole.cell.total)))  # floats round too
    cdef float lost = <float>(units.blur * units.noise), least_weight = <float>units.least_weight, half = 0.5, zero = 0
    cdef float surely = <float>(weight - units.blur * (n + units.noise))
    cdef float scale = <float>(surely * 1.0001), rising = -predictor.monotone or 1, falling = -predictor.monotone or -1
    cdef float c, reach, lighter, bound, before, through, after, n_through, n_after
    cdef const int32_t* is_mixed = predictor.is_mixed
    cdef Cell start, end
    cdef bint has_cuts
    cdef Py_ssize_t b
    for b in range(predictor.n_bins):
        start, end = cells[b], cells[b + 1]
        total0 = start.total if is_mixed[b] else end.total
        size0 = start.size if is_mixed[b] else end.size
        weight0 = start.weight if is_mixed[b] else end.weight
        count0 = start.count if is_mixed[b] else end.count
        before, through, after = <float>weight0, <float>end.weight, <float>(weight - end.weight)
        n_through, n_after = <float>end.count, <float>(n - count0)
        c = <float>total0 + <float>end.total - mean * (before + through)
        reach = max(rising * c, falling * c) + <float>(end.size - size0) + fabsf(mean) * <float>(end.weight - weight0)
        reach = half * reach + drift * (<float>(weight - weight0) * n_through + through * n_after) + noise
        lighter = min(before - blur * n_through, after - blur * n_after) - lost
        lighter = min(max(lighter, least_weight), half * surely)
        bound = reach * reach * scale / (lighter * (surely - lighter))
        has_cuts = (end.count > start.count) & (end.count >= least) & (n - count0 >= least)
        bound = bound if has_cuts & (reach > 0) else zero
        bounds[b] = bound
        memcpy(&bits, &bound, 4)  # floats from 0 up are ordered as their bits are, whose maximum vectorises
        largest = max(largest, bits)
    memcpy(&bound, &largest, 4)
    return bound


cdef inline double bound_levels(
    const Predictor* predictor, const Cell* cells, const Whole* whole, const Units* units
) noexcept nogil:
    """A bound on every division of a factor's levels: the best one for the rounded rows, which is a cut in the order of
    their means (Fisher 1958), plus what rounding can do to a projection."""
    cdef double[MOST_BINS] keys
    cdef int32_t[MOST_BINS] order
    cdef Cell cell, left = Cell(0, 0, 0, 0)
    cdef double error = 0, blur = 0, best = 0, c
    cdef int i, n = 0
    for i in range(predictor.n_levels):
        cell = minus(cells[i + 1], cells[i])
        if cell.weight:
            keys[n], order[n] = cell.total / <double>cell.weight, i
            error += (cell.count * whole.rho + whole.noise) ** 2 / cell.weight
            blur = max(blur, units.blur * (cell.count + units.noise) / cell.weight)
            n += 1
    shell_sort(keys, order, n)
    for i in range(n - 1):
        left = plus(left, minus(cells[order[i] + 1], cells[order[i]]))
        c = left.total - whole.mean * left.weight
        best = max(best, c * c * whole.cell.weight / (<double>left.weight * (whole.cell.weight - left.weight)))
    return 0 if n < 2 else (sqrt(best) + sqrt(error)) ** 2 / (1 - blur) if blur < 1 else INFINITY


cdef inline Candidates bound_predictor(
    const Predictor* predictor, const Cell* cells, const Bag* bag, const Units* units
) noexcept nogil:
    cdef float[MOST_BINS] bounds
    cdef double high
    cells += predictor.first_cell
    if cells[predictor.n_bins].count < 2 * bag.least or not cells[predictor.n_bins].weight:
        return Candidates(0, 0, 0)
    cdef Whole whole = whole_of(cells[predictor.n_bins], units)
    if whole.rho == INFINITY:
        return Candidates(INFINITY, 1, bag.n_train)
    if predictor.n_levels:
        high = bound_levels(predictor, cells, &whole, units)
    else:
        high = bound_bins(predictor, cells, &whole, units, bag.least, bounds)
    if high > 0:
        high += missing_range(cells, predictor.n_bins, units).high
    return Candidates(high * units.gain, predictor.n_levels > 0, 0)


cdef struct Opening:
    const Predictor* predictor
    const Bag* bag
    const Units* units
    Whole whole
    Range missing
    double floor  # a gain that some cut of the leaf surely reaches
    Candidates found


cdef inline void consider(Opening* opening, Cell left) noexcept nogil:
    cdef Range gain = cut_range(left, &opening.whole, opening.units, opening.predictor.monotone)
    if gain.high > 0 and gain.high + opening.missing.high >= opening.floor:
        opening.floor = max(opening.floor, gain.low + opening.missing.low)
        if opening.found.ceiling < opening.floor:
            opening.found.first = opening.found.last = left.count
        opening.found.ceiling = max(opening.found.ceiling, gain.high + opening.missing.high)
        opening.found.first = min(opening.found.first, left.count)
        opening.found.last = max(opening.found.last, left.count)


cdef inline bint falls_short(const Opening* opening, double reach, double weight) noexcept nogil:
    """Whether a cut with this weight on the left, and |C| up to `reach`, is surely below the floor."""
    cdef Cell whole = opening.whole.cell
    cdef double lost = opening.units.blur * (whole.count + opening.units.noise)
    cdef double product = max(weight - lost, 0.0) * max(whole.weight - weight - lost, 0.0)
    return reach * reach * whole.weight < (opening.floor - opening.missing.high) * product


cdef inline double farthest_reach(const Opening* opening, Cell left, Py_ssize_t n) noexcept nogil:
    """The largest |C| as n listed rows join those on the left, without rounding them."""
    cdef const int32_t* rows = opening.bag.spare
    cdef const int32_t* weights = opening.units.weights
    cdef double mean = opening.whole.mean, c = left.total - mean * left.weight, farthest = 0
    cdef Py_ssize_t i
    for i in range(n):
        c += opening.bag.wz[rows[i]] * opening.units.per_wz - (mean * weights[rows[i]] if weights != NULL else mean)
        farthest = max(farthest, fabs(c))
    return farthest


cdef inline void open_bin(Opening* opening, const Cell* cells, int b, uint8_t tag) noexcept nogil:
    """Bound each cut of a bin, by walking its stretch of the predictor's order."""
    cdef const Predictor* predictor = opening.predictor
    cdef const Bag* bag = opening.bag
    cdef const Units* units = opening.units
    cdef Whole whole = opening.whole
    cdef Cell left = cells[b]
    cdef Cell end = cells[b + 1]
    cdef Py_ssize_t i, most = whole.cell.count - bag.least, n = end.count - left.count
    if bag.least <= end.count <= most:
        consider(opening, end)
    if not predictor.is_mixed[b] or n < 2:
        return
    pick_rows(
        predictor.order + predictor.edges[b], predictor.edges[b + 1] - predictor.edges[b], bag.tags, tag, bag.spare, n
    )
    # Two looser bounds than `cut_range`, without its divisions, dismiss most bins and then most cuts.
    cdef double slack = whole.noise + whole.drift * (
        <double>(whole.cell.weight - left.weight) * end.count + <double>end.weight * (whole.cell.count - left.count)
    )
    cdef double reach = farthest_reach(opening, left, n - 1) + slack + 0.5 * n
    if falls_short(opening, reach, left.weight) and falls_short(opening, reach, end.weight):
        return
    for i in range(min(n - 1, most - left.count)):
        left = plus(left, cell_of(units, bag.wz, bag.spare[i]))
        if falls_short(opening, fabs(left.total - whole.mean * left.weight) + slack, left.weight):
            continue
        if left.count >= bag.least and predictor.x[bag.spare[i]] != predictor.x[bag.spare[i + 1]]:
            consider(opening, left)


cdef inline void fetch_bin(const Predictor* predictor, int b) noexcept nogil:
    """Start a bin's stretch of the order on its way to the cache."""
    cdef Py_ssize_t i, start = predictor.edges[b]
    for i in range(start, min(predictor.edges[b + 1], start + 512) if predictor.is_mixed[b] else start, 16):
        prefetch(predictor.order + i)


cdef inline Candidates refine(
    const Predictor* predictor, const Cell* cells, const Bag* bag, const Units* units, uint8_t tag, double* floor
) noexcept nogil:
    """Open the bins that can reach the `floor`, the most promising first, and raise it."""
    cdef float[MOST_BINS] bounds
    cdef int[MOST_BINS] listed
    cdef int b, top = 0, n_listed = 0
    cells += predictor.first_cell
    cdef Opening opening = Opening(
        predictor, bag, units, whole_of(cells[predictor.n_bins], units), missing_range(cells, predictor.n_bins, units),
        floor[0] / units.gain, Candidates(0, bag.n_train, 0),
    )
    cdef float largest = bound_bins(predictor, cells, &opening.whole, units, bag.least, bounds)
    while top < predictor.n_bins - 1 and bounds[top] != largest:
        top += 1
    fetch_bin(predictor, top)
    open_bin(&opening, cells, top, tag)
    bounds[top] = 0
    for b in range(predictor.n_bins):
        listed[n_listed] = b
        n_listed += (bounds[b] + opening.missing.high >= opening.floor) & (bounds[b] > 0)
    if n_listed:
        fetch_bin(predictor, listed[0])
    for b in range(n_listed):
        if b + 1 < n_listed:
            fetch_bin(predictor, listed[b + 1])
        if bounds[listed[b]] + opening.missing.high >= opening.floor:
            open_bin(&opening, cells, listed[b], tag)
    floor[0] = opening.floor * units.gain
    opening.found.ceiling *= units.gain
    return opening.found
