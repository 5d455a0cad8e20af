/* PKCS#1 v1.5 blocks (RFC 8017), of as many bytes as the modulus. */
#pragma once

#include "prime/prime.h"

enum { PADDING_BYTES = 11, DIGEST_BYTES = 32 };

/* Big-endian. */
number block_to_number(word *r, size_t length, const unsigned char *block, size_t bytes);
void block_from_number(unsigned char *block, size_t bytes, number x);

/* The message has at most bytes - PADDING_BYTES. False if the source fails. */
bool block_pad(unsigned char *block, size_t bytes, const unsigned char *message, size_t length, random_source *draw);
/* Where the message starts, or 0 if the padding is wrong. */
size_t block_unpad(const unsigned char *block, size_t bytes);

/* What is signed for a SHA-256 digest. */
void block_for_signing(unsigned char *block, size_t bytes, const unsigned char digest[DIGEST_BYTES]);
