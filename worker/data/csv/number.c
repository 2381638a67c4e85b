// Up to 19 digits and a small power of ten are both exact, so one operation gives the result. That
// is several times faster than strtod, which takes the rest.
#include "worker/data/csv/number.h"

#include <endian.h>
#include <float.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/arena.h"

enum { MAX_EXACT_DIGITS = 19, MAX_DOUBLE_POWER = 22, MAX_POWER = 27, MAX_DIGITS = 1100 };

#define POWERS                                                                                     \
    1e0L, 1e1L, 1e2L, 1e3L, 1e4L, 1e5L, 1e6L, 1e7L, 1e8L, 1e9L, 1e10L, 1e11L, 1e12L, 1e13L, 1e14L, \
        1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L
static const double narrow_powers[MAX_POWER + 1] = {POWERS};
static const long double powers[MAX_POWER + 1] = {POWERS};

// digits * 10^power
typedef struct {
    uint64_t digits; // wraps around past MAX_EXACT_DIGITS
    int count, power;
} decimal;

static inline bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

// Eight bytes at a time, and with no branch on how many of them are digits.
static inline int take_digits(const char **at, uint64_t *digits) {
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const char *first = *at;
    for (int count = 8; count == 8; *at += count) {
        uint64_t word = 0;
        memcpy(&word, *at, sizeof word);
        word = le64toh(word) ^ 0x3030303030303030;
        const uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
        count = others ? __builtin_ctzll(others) / 8 : 8;
        word = word << (32 - 4 * count) << (32 - 4 * count); // so zeros lead
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
        *digits = *digits * scales[count] + (uint32_t)(word * 10000 + (word >> 32));
    }
    return (int)(*at - first);
}

static inline bool take_mantissa(const char **at, xl_number_marks marks, decimal *number) {
    number->count = take_digits(at, &number->digits);
    if (marks.thousands && number->count >= 1 && number->count <= 3 && number->digits)
        for (; **at == marks.thousands; number->count += 3) {
            ++*at;
            if (take_digits(at, &number->digits) != 3)
                return false;
        }
    if (marks.decimal && **at == marks.decimal) {
        ++*at;
        number->power = -take_digits(at, &number->digits);
        number->count -= number->power;
    }
    return number->count > 0 && number->count <= MAX_DIGITS;
}

static inline bool take_exponent(const char **at, decimal *number) {
    if (**at != 'e' && **at != 'E')
        return true;
    const bool negative = *++*at == '-';
    *at += negative || **at == '+';
    uint64_t exponent = 0;
    const int count = take_digits(at, &exponent);
    if (count == 0 || count > 6)
        return false;
    number->power += negative ? -(int)exponent : (int)exponent;
    return true;
}

static inline bool convert_quickly(decimal number, double *value) {
    const int size = abs(number.power);
    if (number.digits <= (uint64_t)1 << DBL_MANT_DIG && size <= MAX_DOUBLE_POWER) {
        const double digits = (double)(int64_t)number.digits;
        *value = number.power < 0 ? digits / narrow_powers[size] : digits * narrow_powers[size];
        return true;
    }
    if (LDBL_MANT_DIG < 64 || size > MAX_POWER)
        return false;
    const long double wide =
        number.power < 0 ? number.digits / powers[size] : number.digits * powers[size];
    // Rounding twice only goes wrong next to the middle between two doubles.
    *value = (double)(wide * (1 - 0x1p-62L));
    return *value == (double)(wide * (1 + 0x1p-62L));
}

static int count_leading_zeros(const char *begin, const char *end) {
    int zeros = 0;
    for (; begin < end && (*begin == '0' || !is_digit(*begin)); begin++)
        zeros += *begin == '0';
    return zeros;
}

static double convert_slowly(const char *begin, const char *end, int power) {
    char plain[MAX_DIGITS + 16];
    char *next = plain;
    for (; begin < end; begin++)
        if (is_digit(*begin))
            *next++ = *begin;
    snprintf(next, 16, "e%d", power);
    return strtod(plain, NULL);
}

bool xl_parse_padded_decimal(const char *text, xl_number_marks marks, double *value) {
    const bool negative = *text == '-';
    const char *begin = text + (negative | (*text == '+'));
    const char *at = begin;
    decimal number = {0};
    if (!take_mantissa(&at, marks, &number))
        return false;
    const char *end = at;
    if (!take_exponent(&at, &number) || *at)
        return false;
    const bool fits = number.count <= MAX_EXACT_DIGITS ||
                      number.count - count_leading_zeros(begin, end) <= MAX_EXACT_DIGITS;
    if (!fits || !convert_quickly(number, value))
        *value = convert_slowly(begin, end, number.power);
    *value *= 1 - 2 * negative; // no branch, since signs cannot be predicted
    return true;
}

bool xl_parse_decimal(const char *text, xl_number_marks marks, double *value) {
    char padded[2 * MAX_DIGITS + XL_NUMBER_PADDING];
    const size_t length = strlen(text);
    if (length + XL_NUMBER_PADDING > sizeof padded)
        return false;
    memset(mempcpy(padded, text, length), 0, XL_NUMBER_PADDING);
    return xl_parse_padded_decimal(padded, marks, value);
}

char xl_evident_decimal_mark(const char *text) {
    const char *found = strpbrk(text, ".,");
    double value = 0;
    if (!found || !xl_parse_decimal(text, (xl_number_marks){.decimal = *found}, &value) ||
        xl_parse_decimal(text, (xl_number_marks){.thousands = *found}, &value))
        return 0;
    return *found;
}

bool xl_means_missing(const char *text) {
    static const char *const spellings[] = {"",     "NA",   "N/A",  "#N/A", "<NA>", "NaN",
                                            "-NaN", "null", "None", "?",    "-"};
    for (int i = 0; i < XL_COUNT_OF(spellings); i++)
        if (strcasecmp(text, spellings[i]) == 0)
            return true;
    return false;
}

bool xl_looks_numeric(const char *text) {
    for (; *text && !is_digit(*text); text++)
        if ((*text | ' ') >= 'a' && (*text | ' ') <= 'z')
            return false;
    return *text != '\0';
}
