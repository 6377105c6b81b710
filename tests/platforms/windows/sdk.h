/* Lets mingw-w64's headers stand in for the Windows SDK's, which may not be redistributed. */
#define _UCRT 1
#define __CRT__NO_INLINE 1
#include <_mingw.h>
#undef __attribute__
#undef __MINGW_ATTRIB_NORETURN
#define __MINGW_ATTRIB_NORETURN
#undef __MINGW_ATTRIB_DEPRECATED
#define __MINGW_ATTRIB_DEPRECATED
