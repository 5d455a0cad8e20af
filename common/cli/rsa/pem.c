#ifdef HAVE_CRYPTO
#include "cli/rsa/bignum.h"

#include <errno.h>
#include <openssl/pem.h>
#include <openssl/store.h>
#include <openssl/ui.h>

#include "cli/rsa/pem.h"
#include "cli/text/characters.h"

enum { MOST_FILE_BYTES = 1 << 20, MOST_TRIES = 32 };

rsa_key key_view(const stored_key *stored) {
    number at[KEY_PARTS];
    for (size_t i = 0; i < KEY_PARTS; i++) at[i] = number_of(stored->parts[i], KEY_WORDS);
    return (rsa_key){at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]};
}

/* The file as plain lines, without the blanks that an editor or a mail program puts before them. */
static BIO *text_of(char *bytes, size_t length) {
    BIO *text = BIO_new(BIO_s_mem());
    characters source = {.file = fmemopen(bytes, length, "r")};
    char last = '\n';
    for (int c = 0; text && source.file && (c = characters_next(&source)) != EOF;) {
        if (last == '\n' && (c == ' ' || c == '\t')) continue;
        last = (char)(c < 0x80 ? c : '?');
        BIO_write(text, &last, 1);
    }
    if (text) BIO_write(text, "\n", 1);
    if (text) BIO_set_flags(text, BIO_FLAGS_NONCLEAR_RST); /* so that it can be read again */
    if (source.file) fclose(source.file);
    return text;
}

/* A file may hold several keys and certificates. The first private RSA key wins, or else the first public one. */
typedef struct {
    RSA *key;
    bool is_encrypted;
    const char *problem;
} finding;

static bool has_private_key(const finding *found) { return found->key && RSA_get0_d(found->key); }

static void consider(finding *found, EVP_PKEY *wrapped) {
    if (!wrapped) return;
    RSA *key = EVP_PKEY_base_id(wrapped) == EVP_PKEY_RSA ? EVP_PKEY_get1_RSA(wrapped) : NULL;
    if (!key)
        found->problem = EVP_PKEY_base_id(wrapped) == EVP_PKEY_RSA_PSS
                             ? "it is an RSA-PSS key, which forbids the paddings that are used here"
                             : "it is not an RSA key";
    bool is_better = key && (!found->key || (RSA_get0_d(key) && !has_private_key(found)));
    RSA_free(is_better ? found->key : key);
    if (is_better) found->key = key;
}

// NOLINTNEXTLINE(readability-non-const-parameter): OpenSSL sets the signature
static int refuse_password(char *password, int size, int is_writing, void *found) {
    (void)password, (void)size, (void)is_writing;
    ((finding *)found)->is_encrypted = true;
    return -1;
}

#if OPENSSL_VERSION_NUMBER >= 0x30000000
/* By the reader that the openssl command uses. It knows some forms only when it is told which kind of key to expect. */
static void search(finding *found, BIO *source) {
    static const int kinds[] = {OSSL_STORE_INFO_PKEY, OSSL_STORE_INFO_PUBKEY};
    UI_METHOD *asking = UI_UTIL_wrap_read_pem_callback(refuse_password, 0);
    for (size_t k = 0; k < COUNT_OF(kinds) && !has_private_key(found); k++) {
        (void)BIO_reset(source);
        OSSL_STORE_CTX *store = OSSL_STORE_attach(source, "file", NULL, NULL, asking, found, NULL, NULL, NULL);
        if (!store) break;
        OSSL_STORE_expect(store, kinds[k]);
        for (int i = 0; i < MOST_TRIES && !has_private_key(found) && !OSSL_STORE_eof(store); i++) {
            OSSL_STORE_INFO *object = OSSL_STORE_load(store);
            if (!object) continue;
            consider(found, OSSL_STORE_INFO_get0_PKEY(object));
            consider(found, OSSL_STORE_INFO_get0_PUBKEY(object));
            OSSL_STORE_INFO_free(object);
        }
        OSSL_STORE_close(store);
    }
    UI_destroy_method(asking);
}
#else
/* OpenSSL 1.1 has no such reader for memory, and its command too takes PEM unless it is told otherwise. */
static void search(finding *found, BIO *source) {
    EVP_PKEY *keys[] = {PEM_read_bio_PrivateKey(source, NULL, refuse_password, found), NULL, NULL};
    (void)BIO_reset(source);
    keys[1] = PEM_read_bio_PUBKEY(source, NULL, refuse_password, found);
    (void)BIO_reset(source);
    RSA *bare = PEM_read_bio_RSAPublicKey(source, NULL, refuse_password, found);
    if (bare && (keys[2] = EVP_PKEY_new())) EVP_PKEY_assign_RSA(keys[2], bare);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        consider(found, keys[i]);
        EVP_PKEY_free(keys[i]);
    }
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

static finding find_key(FILE *file) {
    char *bytes = malloc(MOST_FILE_BYTES);
    if (!bytes) return (finding){.problem = "out of memory"};
    size_t length = fread(bytes, 1, MOST_FILE_BYTES, file);
    finding found = {.problem = ferror(file) ? strerror(errno) : "it holds no whole key that OpenSSL can read"};
    for (int is_tidied = 0; length && is_tidied <= 1 && !has_private_key(&found); is_tidied++) {
        BIO *source = is_tidied ? text_of(bytes, length) : BIO_new_mem_buf(bytes, (int)length);
        if (source) search(&found, source);
        BIO_free(source);
    }
    free(bytes);
    return found;
}

const char *pem_read(stored_key *stored, FILE *file) {
    finding found = find_key(file);
    if (found.is_encrypted)
        found.problem = "the key is encrypted. Make a plain copy with: openssl pkey -in KEY -out PLAIN";
    if (found.key) found.problem = store(stored, found.key);
    RSA_free(found.key);
    return found.problem;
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
