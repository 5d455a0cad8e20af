/* An element holds a pointer to a BIGNUM in Montgomery form, made on first use and owned by the BN_CTX. */
#include "cli/rsa/bignum.h"
#include "peers.h"

typedef struct {
    context base;
    BN_CTX *numbers;
    BN_MONT_CTX *montgomery;
    BIGNUM *n, *plain;
} openssl_context;

typedef struct {
    BIGNUM *value;
} handle;

/* OpenSSL fails here only when memory runs out, which the context's pool reports. */
static void expect(context *ctx, bool succeeded) { ctx->memory.failed |= !succeeded; }

static BIGNUM *to_bignum(BIGNUM *r, number x) { return r ? bignum_of(r, x) : NULL; }
static bool from_bignum(const context *ctx, word *r, const BIGNUM *x) { return bignum_to_words(r, ctx->n.length, x); }

static BIGNUM *value_of(const element *a) {
    handle stored;
    memcpy(&stored, a, sizeof stored);
    return stored.value;
}

static BIGNUM *destination(const openssl_context *self, element *r) {
    if (!value_of(r)) memcpy(r, &(handle){BN_CTX_get(self->numbers)}, sizeof(handle));
    return value_of(r);
}

static bool openssl_prepare(context *ctx) {
    openssl_context *self = (openssl_context *)ctx;
    ctx->element_words = ceil_div(sizeof(handle), sizeof(word));
    ctx->report.kernel = "openssl";
    self->numbers = BN_CTX_new();
    self->montgomery = BN_MONT_CTX_new();
    if (!self->numbers || !self->montgomery) return false;
    BN_CTX_start(self->numbers);
    self->plain = BN_CTX_get(self->numbers);
    self->n = to_bignum(BN_CTX_get(self->numbers), ctx->n);
    return self->n && BN_MONT_CTX_set(self->montgomery, self->n, self->numbers);
}

static void openssl_release(context *ctx) {
    openssl_context *self = (openssl_context *)ctx;
    BN_MONT_CTX_free(self->montgomery);
    BN_CTX_free(self->numbers);
}

static void openssl_import(context *ctx, element *r, number x) {
    openssl_context *self = (openssl_context *)ctx;
    BIGNUM *value = to_bignum(destination(self, r), x);
    expect(ctx, value && BN_to_montgomery(value, value, self->montgomery, self->numbers));
}

static void openssl_export(context *ctx, word *r, const element *a) {
    openssl_context *self = (openssl_context *)ctx;
    expect(ctx, !ctx->memory.failed && BN_from_montgomery(self->plain, value_of(a), self->montgomery, self->numbers) &&
                    from_bignum(ctx, r, self->plain));
}

static void openssl_multiply(context *ctx, element *r, const element *a, const element *b) {
    openssl_context *self = (openssl_context *)ctx;
    BIGNUM *product = destination(self, r);
    expect(ctx, product && !ctx->memory.failed &&
                    BN_mod_mul_montgomery(product, value_of(a), value_of(b), self->montgomery, self->numbers));
}

static bool openssl_power(context *ctx, word *r, number base, number exponent) {
    openssl_context *self = (openssl_context *)ctx;
    BIGNUM *x = to_bignum(BN_CTX_get(self->numbers), base);
    BIGNUM *e = to_bignum(BN_CTX_get(self->numbers), exponent);
    return x && e && BN_mod_exp_mont(self->plain, x, e, self->n, self->numbers, self->montgomery) &&
           from_bignum(ctx, r, self->plain);
}

/* OpenSSL's real RSA. It blinds the base, and hides the exponent by constant time. */
static void *open_key(const rsa_key *key, bool without_crt) { return libcrypto_key(key, !without_crt); }
static void close_key(void *key) { RSA_free(key); }

static bool apply_key(void *key, bool private_key, word *r, size_t length, number x) {
    unsigned char block[MOST_BLOCK_BYTES];
    int bytes = RSA_size(key);
    block_from_number(block, (size_t)bytes, x);
    if ((private_key ? RSA_private_decrypt : RSA_public_encrypt)(bytes, block, block, key, RSA_NO_PADDING) != bytes)
        return false;
    block_to_number(r, length, block, (size_t)bytes);
    return true;
}

static const char *refusal(size_t n_bits, size_t e_bits) {
    if (n_bits > OPENSSL_RSA_MAX_MODULUS_BITS) return "OpenSSL's own limit for an RSA key is 16,384 bits";
    if (n_bits > OPENSSL_RSA_SMALL_MODULUS_BITS && e_bits > OPENSSL_RSA_MAX_PUBEXP_BITS)
        return "OpenSSL's own limit for the public exponent of so long a key is 64 bits";
    return NULL;
}

static const rsa_provider openssl_rsa = {open_key, apply_key, close_key, refusal};

const engine openssl_engine = {.name = "openssl",
                               .summary = "OpenSSL: BN_mod_exp_mont, and BN_mod_mul_montgomery for a product",
                               .context_bytes = sizeof(openssl_context),
                               .prepare = openssl_prepare,
                               .import = openssl_import,
                               .export = openssl_export,
                               .multiply = openssl_multiply,
                               .power = openssl_power,
                               .rsa = &openssl_rsa,
                               .release = openssl_release};
