/** Korean public holidays that fall on weekdays, or the days given in their place. Add others as they are declared. */
export const holidays = Object.values({
  newYear: ['2026-01-01', '2027-01-01'],
  seollal: ['2026-02-16', '2026-02-17', '2026-02-18', '2027-02-08', '2027-02-09'],
  independenceMovementDay: ['2026-03-02', '2027-03-01'],
  childrensDay: ['2026-05-05', '2027-05-05'],
  buddhasBirthday: ['2026-05-25', '2027-05-13'],
  localElections: ['2026-06-03'],
  liberationDay: ['2026-08-17', '2027-08-16'],
  chuseok: ['2026-09-24', '2026-09-25', '2027-09-14', '2027-09-15', '2027-09-16'],
  foundationDay: ['2026-10-05', '2027-10-04'],
  hangulDay: ['2026-10-09', '2027-10-11'],
  christmas: ['2026-12-25', '2027-12-27'],
}).flat();
