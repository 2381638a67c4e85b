// Reads the numbers in a table's cells.
#pragma once

typedef struct {
    char decimal;   // '.' or ','; 0 while that is not known, which allows whole numbers only
    char thousands; // 0 for none
} xl_number_marks;

// Whether all of `text` is one decimal number. `value` becomes the nearest double, as from strtod.
bool xl_parse_decimal(const char *text, xl_number_marks marks, double *value);
// The same but faster, for text after whose last character that many bytes can be read.
enum { XL_NUMBER_PADDING = 8 };
bool xl_parse_padded_decimal(const char *text, xl_number_marks marks, double *value);

// The decimal mark that a number shows; 0 if it has none, or one that may as well group thousands.
char xl_evident_decimal_mark(const char *text);
// Empty, or one of the usual spellings of "not available".
bool xl_means_missing(const char *text);
// Has a digit before any letter, as prices, percentages, dates and mistyped numbers have.
bool xl_looks_numeric(const char *text);
