#ifdef HAVE_CRYPTO
#include "cli/rsa/bignum.h"

#include <openssl/pem.h>

#include "cli/rsa/pem.h"
#include "cli/text/characters.h"

enum { MAX_FILE_CHARACTERS = 1 << 18 };

rsa_key key_view(const stored_key *stored) {
    number at[KEY_PARTS];
    for (size_t i = 0; i < KEY_PARTS; i++) at[i] = number_of(stored->parts[i], KEY_WORDS);
    return (rsa_key){at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]};
}

/* The file as plain lines, without the blanks that an editor or a mail program puts before them. */
static BIO *text_of(FILE *file) {
    BIO *text = BIO_new(BIO_s_mem());
    characters source = {.file = file};
    char last = '\n';
    for (int c = 0, count = 0; text && count < MAX_FILE_CHARACTERS && (c = characters_next(&source)) != EOF; count++) {
        if (last == '\n' && (c == ' ' || c == '\t')) continue;
        last = (char)(c < 0x80 ? c : '?');
        BIO_write(text, &last, 1);
    }
    if (text) BIO_write(text, "\n", 1);
    return text;
}

static RSA *unwrapped(EVP_PKEY *wrapped, const char **problem) {
    RSA *key = wrapped && EVP_PKEY_base_id(wrapped) == EVP_PKEY_RSA ? EVP_PKEY_get1_RSA(wrapped) : NULL;
    if (wrapped && !key) *problem = "it is not a plain RSA key";
    EVP_PKEY_free(wrapped);
    return key;
}

static RSA *decode(const char *name, const char *header, const unsigned char *data, long length, const char **problem) {
    if (!strstr(name, " KEY")) return NULL; /* a certificate or parameters may come first */
    *problem = "the key in it is damaged";
    if (strstr(name, "ENCRYPTED") || strstr(header, "ENCRYPTED")) {
        *problem = "the key is encrypted. Make a plain copy with: openssl pkey -in KEY -out PLAIN";
        return NULL;
    }
    if (!strcmp(name, "RSA PRIVATE KEY")) return d2i_RSAPrivateKey(NULL, &data, length);
    if (!strcmp(name, "RSA PUBLIC KEY")) return d2i_RSAPublicKey(NULL, &data, length);
    if (!strcmp(name, "PUBLIC KEY")) return unwrapped(d2i_PUBKEY(NULL, &data, length), problem);
    if (!strcmp(name, "PRIVATE KEY")) return unwrapped(d2i_AutoPrivateKey(NULL, &data, length), problem);
    *problem = "it is not an RSA key in PKCS#1 or PKCS#8";
    return NULL;
}

/* With more than two primes, or factors that do not fit, the private exponent alone still serves. */
static void drop_unusable_factors(stored_key *stored) {
    rsa_key key = key_view(stored);
    word product[2 * KEY_WORDS];
    number_multiply(kernel_select(ISA_PORTABLE), product, key.p, key.q);
    bool fit = !number_compare(number_of(product, key.p.length + key.q.length), key.n);
    if (!fit || number_compare(key.q_inverse, key.p) >= 0) words_zero(stored->parts[3], KEY_WORDS);
}

static const char *store(stored_key *stored, const RSA *key) {
    const BIGNUM *parts[KEY_PARTS] = {0};
    RSA_get0_key(key, &parts[0], &parts[1], &parts[2]);
    RSA_get0_factors(key, &parts[3], &parts[4]);
    RSA_get0_crt_params(key, &parts[5], &parts[6], &parts[7]);
    if (BN_num_bits(parts[0]) < RSA_LEAST_BITS || BN_num_bits(parts[0]) > RSA_MOST_BITS)
        return "the key is not of 512 to 32768 bits";
    for (size_t i = 0; i < KEY_PARTS; i++)
        if (parts[i] && !bignum_to_words(stored->parts[i], KEY_WORDS, parts[i])) return "the key in it is damaged";
    if (!BN_is_odd(parts[0]) || !BN_is_odd(parts[1]) || BN_is_one(parts[1])) return "the key in it is damaged";
    drop_unusable_factors(stored);
    return NULL;
}

const char *pem_read(stored_key *stored, FILE *file) {
    const char *problem = "it holds no whole key in PEM";
    BIO *text = text_of(file);
    RSA *key = NULL;
    char *name = NULL;
    char *header = NULL;
    unsigned char *data = NULL;
    long length = 0;
    while (text && !key && PEM_read_bio(text, &name, &header, &data, &length)) {
        key = decode(name, header, data, length, &problem);
        OPENSSL_free(name);
        OPENSSL_free(header);
        OPENSSL_free(data);
    }
    if (key) problem = store(stored, key);
    RSA_free(key);
    BIO_free(text);
    return problem;
}

bool pem_write(FILE *file, const rsa_key *key, key_format format, bool with_secrets) {
    RSA *made = libcrypto_key(key, true);
    EVP_PKEY *wrapped = EVP_PKEY_new();
    bool written = made && wrapped && EVP_PKEY_set1_RSA(wrapped, made);
    if (written && format == FORMAT_PKCS1)
        written = with_secrets ? PEM_write_RSAPrivateKey(file, made, NULL, NULL, 0, NULL, NULL)
                               : PEM_write_RSAPublicKey(file, made);
    else if (written)
        written = with_secrets ? PEM_write_PKCS8PrivateKey(file, wrapped, NULL, NULL, 0, NULL, NULL)
                               : PEM_write_PUBKEY(file, wrapped);
    EVP_PKEY_free(wrapped);
    RSA_free(made);
    return written;
}
#endif
