// Half precision as a storage type: no arithmetic, and explicit conversions only.
#pragma once

struct __half {
    unsigned short bits;
};

inline float __half2float(__half half) {
    int exponent = half.bits >> 10 & 0x1f;
    int fraction = half.bits & 0x3ff;
    int float_exponent = exponent == 0x1f ? 0xff : exponent - 15 + 127;
    float magnitude = exponent == 0 ? fraction * 0x1p-24f : __int_as_float(float_exponent << 23 | fraction << 13);
    return half.bits & 0x8000 ? -magnitude : magnitude;
}

// Rounds to the nearest, and ties to even.
inline __half __float2half(float value) {
    if (value != value) return {0x7fff};
    int sign = __float_as_int(value) < 0 ? 0x8000 : 0;
    float magnitude = fabsf(value);
    if (magnitude >= 0x1p16f) return {(unsigned short)(sign | 0x7c00)};
    int exponent = max((__float_as_int(magnitude) >> 23) - 127, -14);
    float last_place = __int_as_float((exponent - 10 + 127) << 23);
    // The leading one of a normal number, and any carry from rounding, add to the exponent.
    int significand = (int)rintf(magnitude / last_place);
    return {(unsigned short)(sign | (((exponent + 14) << 10) + significand))};
}
