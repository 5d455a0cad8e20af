#ifdef HAVE_CRYPTO
#include "cli/rsa/bignum.h"

#include <openssl/pem.h>
#if OPENSSL_VERSION_NUMBER >= 0x30000000
#include <openssl/decoder.h>
#endif

#include "cli/rsa/pem.h"
#include "cli/text/characters.h"

enum { MOST_FILE_BYTES = 1 << 20 };

rsa_key key_view(const stored_key *stored) {
    number at[KEY_PARTS];
    for (size_t i = 0; i < KEY_PARTS; i++) at[i] = number_of(stored->parts[i], KEY_WORDS);
    return (rsa_key){at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]};
}

/* Returns the file as plain lines, without the blanks that an editor or a mail program puts before them. */
static char *text_of(char *bytes, size_t length, pool *memory) {
    char *text = pool_bytes(memory, 2 * length + 2);
    FILE *file = fmemopen(bytes, length, "r");
    need_memory(file != NULL);
    characters source = {.file = text_as_utf8(file, memory)};
    char *end = text;
    for (int c = characters_next(&source); c != EOF; c = characters_next(&source)) {
        bool starts_line = end == text || end[-1] == '\n';
        if (!starts_line || (c != ' ' && c != '\t')) *end++ = (char)c;
    }
    *end = '\n';
    fclose(file);
    return text;
}

// NOLINTNEXTLINE(readability-non-const-parameter): OpenSSL sets the signature
static int refuse_password(char *password, int size, int is_writing, void *is_encrypted) {
    (void)password, (void)size, (void)is_writing;
    *(bool *)is_encrypted = true;
    return -1;
}

#if OPENSSL_VERSION_NUMBER >= 0x30000000
/* Returns the first private RSA key, or else the first public one. A PEM file may hold several, and certificates. */
static RSA *decode(const char *bytes, size_t length, bool is_pem, bool *is_encrypted) {
    RSA *best = NULL;
    EVP_PKEY *decoded = NULL;
    BIO *source = BIO_new_mem_buf(bytes, (int)length);
    OSSL_DECODER_CTX *decoder =
        OSSL_DECODER_CTX_new_for_pkey(&decoded, is_pem ? "PEM" : NULL, NULL, "RSA", 0, NULL, NULL);
    need_memory(source && decoder && OSSL_DECODER_CTX_set_pem_password_cb(decoder, refuse_password, is_encrypted));
    long before = 0;
    do {
        before = BIO_tell(source);
        if (!OSSL_DECODER_from_bio(decoder, source)) continue;
        RSA *key = EVP_PKEY_get1_RSA(decoded);
        EVP_PKEY_free(decoded);
        bool is_better = key && (!best || RSA_get0_d(key));
        RSA_free(is_better ? best : key);
        if (is_better) best = key;
    } while (is_pem && BIO_tell(source) > before && !(best && RSA_get0_d(best)));
    OSSL_DECODER_CTX_free(decoder);
    BIO_free(source);
    return best;
}
#else
/* OpenSSL 1.1 has no such decoder. It has a reader for each kind of PEM. */
static RSA *decode(const char *bytes, size_t length, bool is_pem, bool *is_encrypted) {
    RSA *(*const readers[])(BIO *, RSA **, pem_password_cb *,
                            void *) = {PEM_read_bio_RSAPrivateKey, PEM_read_bio_RSA_PUBKEY, PEM_read_bio_RSAPublicKey};
    if (!is_pem) return NULL;
    RSA *key = NULL;
    for (size_t i = 0; i < COUNT_OF(readers) && !key; i++) {
        BIO *source = BIO_new_mem_buf(bytes, (int)length);
        need_memory(source != NULL);
        key = readers[i](source, NULL, refuse_password, is_encrypted);
        BIO_free(source);
    }
    return key;
}
#endif

/* With more than two primes, or factors that do not fit, the private exponent alone still serves. */
static void drop_unusable_factors(stored_key *stored) {
    rsa_key key = key_view(stored);
    word product[2 * KEY_WORDS];
    number_multiply(kernel_select(ISA_PORTABLE), product, key.p, key.q);
    bool fit = !number_compare(number_of(product, key.p.length + key.q.length), key.n);
    bool are_given = key.dp.length && key.dq.length && key.q_inverse.length;
    if (!fit || !are_given || number_compare(key.q_inverse, key.p) >= 0) words_zero(stored->parts[3], KEY_WORDS);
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

static RSA *read_key(FILE *file, bool *is_encrypted) {
    pool memory = {0};
    char *bytes = pool_bytes(&memory, MOST_FILE_BYTES);
    size_t length = fread(bytes, 1, MOST_FILE_BYTES, file);
    const char *text = length ? text_of(bytes, length, &memory) : "";
    bool is_pem = strstr(text, "-----BEGIN ") != NULL;
    RSA *key = decode(is_pem ? text : bytes, is_pem ? strlen(text) : length, is_pem, is_encrypted);
    pool_free(&memory);
    return key;
}

const char *pem_read(stored_key *stored, FILE *file) {
    bool is_encrypted = false;
    RSA *key = read_key(file, &is_encrypted);
    if (!key && ferror(file)) return "it cannot be read as a file";
    if (!key && is_encrypted) return "the key is encrypted. Make a plain copy with: openssl pkey -in KEY -out PLAIN";
    if (!key)
        return "it holds no whole RSA key in PKCS#1, PKCS#8 or X.509's form for a public key, as PEM or DER. RSA-PSS "
               "keys cannot serve. To convert a copy of ssh-keygen's, run: ssh-keygen -p -m PEM -f COPY";
    const char *problem = store(stored, key);
    RSA_free(key);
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
