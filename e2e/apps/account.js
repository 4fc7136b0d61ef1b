// The one user that each application has.

export const USER = 'alice';
export const PASSWORD = 'only-for-this-test';
export const BASIC_AUTH = `Basic ${btoa(`${USER}:${PASSWORD}`)}`;
