// Package apiview converts the entities of db/model to the wire types of server/api, for responses, pushed messages and
// webhook events. It does not decide what a caller may see: that is the job of server/visibility.
package apiview
