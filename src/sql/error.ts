export const SqlState = {
  success: '00000',
  warning: '01000',
  connectionFailure: '08006',
  protocolViolation: '08P01',
  featureNotSupported: '0A000',
  dataException: '22000',
  numericValueOutOfRange: '22003',
  datetimeFieldOverflow: '22008',
  characterNotInRepertoire: '22021',
  invalidParameterValue: '22023',
  invalidEscapeSequence: '22025',
  invalidTextRepresentation: '22P02',
  untranslatableCharacter: '22P05',
  activeSqlTransaction: '25001',
  readOnlySqlTransaction: '25006',
  noActiveSqlTransaction: '25P01',
  inFailedSqlTransaction: '25P02',
  idleInTransactionTimeout: '25P03',
  invalidSqlStatementName: '26000',
  invalidAuthorization: '28000',
  invalidPassword: '28P01',
  dependentObjectsStillExist: '2BP01',
  invalidCursorName: '34000',
  invalidSavepoint: '3B001',
  serializationFailure: '40001',
  insufficientPrivilege: '42501',
  syntaxError: '42601',
  nameTooLong: '42622',
  duplicateColumn: '42701',
  ambiguousColumn: '42702',
  undefinedColumn: '42703',
  undefinedObject: '42704',
  ambiguousAlias: '42P09',
  groupingError: '42803',
  datatypeMismatch: '42804',
  reservedName: '42939',
  undefinedTable: '42P01',
  undefinedParameter: '42P02',
  duplicateCursor: '42P03',
  duplicatePreparedStatement: '42P05',
  duplicateTable: '42P07',
  invalidCursorDefinition: '42P11',
  invalidTableDefinition: '42P16',
  invalidObjectDefinition: '42P17',
  windowingError: '42P20',
  outOfMemory: '53200',
  tooManyConnections: '53300',
  configurationLimitExceeded: '53400',
  programLimitExceeded: '54000',
  statementTooComplex: '54001',
  objectNotInPrerequisiteState: '55000',
  cantChangeRuntimeParameter: '55P02',
  queryCanceled: '57014',
  adminShutdown: '57P01',
  cannotConnectNow: '57P03',
  idleSessionTimeout: '57P05',
  systemError: '58000',
  undefinedFile: '58P01',
  internalError: 'XX000',
  dataCorrupted: 'XX001',
} as const;

/** The optional fields of PostgreSQL's ErrorResponse and NoticeResponse. */
export interface Diagnostics {
  readonly detail?: string;
  readonly hint?: string;
  /** Counts characters from 1, in the text of the statement that failed. */
  readonly position?: number;
  readonly where?: string;
  readonly routine?: string;
}

export interface Notice extends Diagnostics {
  readonly severity: string;
  readonly code: string;
  readonly message: string;
}

export class SqlError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly diagnostics: Diagnostics = {},
  ) {
    super(message);
  }

  /** The same error at another position, or at none. */
  at(position: number | undefined): SqlError {
    return new SqlError(this.code, this.message, { ...this.diagnostics, position });
  }
}
