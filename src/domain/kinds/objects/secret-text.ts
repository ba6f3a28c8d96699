const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,40}PRIVATE KEY/;
const URL_PASSWORD = /:\/\/[^\s:@/]{1,128}:[^\s@/]{1,512}@/;

/** A private key or a URL's password is a secret wherever it stands, declared or not. */
export const holdsCredential = (text: string): boolean => PRIVATE_KEY.test(text) || URL_PASSWORD.test(text);
