/* What Microsoft's static start-up library and headers would supply. */
int _fltused;
int __stdio_common_vsprintf(unsigned __int64, char *, size_t, const char *, void *, char *);

int vsnprintf(char *text, size_t size, const char *format, char *arguments) {
    return __stdio_common_vsprintf(2, text, size, format, 0, arguments);
}

int snprintf(char *text, size_t size, const char *format, ...) {
    char *arguments;
    __builtin_va_start(arguments, format);
    return vsnprintf(text, size, format, arguments);
}
