/* Plain declarations, so that every call reaches Microsoft's library. mingw-w64's header has code of its own. */
typedef double rflex_unary(double), rflex_binary(double, double);
rflex_unary exp, expm1, log, log1p, log2, log10, logb, sqrt, cbrt, fabs, floor, ceil, rint, trunc, round, lgamma, erf, erfc;
rflex_unary sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh;
rflex_binary pow, fmod, fmin, fmax, hypot, copysign, atan2, nextafter;
double fma(double, double, double), ldexp(double, int), frexp(double, int *);
#define fabsf __builtin_fabsf
#define isfinite __builtin_isfinite
#define isinf __builtin_isinf
#define isnan __builtin_isnan
#define INFINITY __builtin_inff()
#define HUGE_VAL __builtin_inf()
#define NAN __builtin_nanf("")
#ifdef _USE_MATH_DEFINES
#define M_PI 3.14159265358979323846
#endif
